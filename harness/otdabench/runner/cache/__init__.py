"""What is kept between runs and can be computed again: source models and features."""
