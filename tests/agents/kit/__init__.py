"""Runs the real agents against a scripted model, with no account and no network.

`install` fetches the pinned versions, `offline` leaves a command only loopback, `agent_home` writes each
agent's settings, and `mock_model` answers them.
"""
