"""The committee's members. Each gives one log score a class, as if all classes were as common."""
