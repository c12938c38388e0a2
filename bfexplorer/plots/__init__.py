"""Result in, HoloViews object out."""
