"""The message shapes of the providers' APIs, shared by every format that embeds them."""
