"""When a call may start: a connection's queue, its slots, its pace, its cooldowns and its circuit breakers."""
