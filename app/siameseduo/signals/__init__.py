"""A source's signals: their names, kinds, rates, clocks and recent trends."""
