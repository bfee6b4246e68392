"""The SDK. Each operation is written once, as steps, and runs blocking or under anyio."""
