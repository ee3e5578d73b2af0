"""What ties a rigid prop: the holds that carry it, and joints to other bodies."""
