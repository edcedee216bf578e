"""One file a method. A new one is a subclass of `Step`, listed in `recipes.STEPS`."""
