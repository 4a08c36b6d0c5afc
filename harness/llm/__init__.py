"""The model layer: providers, the tool loop, tools and the budget."""
