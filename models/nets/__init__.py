"""Networks. Each holds a stack of independent members, trained in one pass."""
