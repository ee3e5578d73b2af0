"""MPM for flesh and soft props: transfers, decoupling, materials and tissues."""
