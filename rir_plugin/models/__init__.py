"""The models. Each checks its arguments, holds a fitted state, and asks a space about it."""
