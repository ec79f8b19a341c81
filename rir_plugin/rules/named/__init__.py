"""A module for each rule, which declares it as RULE."""
