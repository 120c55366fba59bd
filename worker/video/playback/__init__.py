"""Makes what people watch of a case: pictures only, and only of the operation."""
