"""Cases and answers as files, for kernels that the suite cannot call. docs/your-kernel.md gives the formats."""
