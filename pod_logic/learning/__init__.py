"""Q-learning with options, and following options without learning."""
