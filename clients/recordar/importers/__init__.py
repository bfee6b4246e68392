"""Files of notes: each format's reader yields loose records, and `fields` makes notes of them."""
