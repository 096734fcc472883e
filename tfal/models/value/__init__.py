"""The network for the satellite's value function (thesis section 6.6), and its optimiser."""
