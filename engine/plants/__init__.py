"""Plants that bodies push through: branches as jointed rods, which depart from their wind."""
