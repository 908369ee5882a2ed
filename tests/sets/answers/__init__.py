"""Each answer worked out again from the question's wording: the function `tva_01` answers the question `tva-01`."""
