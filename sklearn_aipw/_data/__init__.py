"""From whatever the caller holds to checked arrays, or to an error that names the cause."""
