"""What a caller gets back: labelled results that print, plot and combine."""
