"""From LLVM IR to machine code. LLVM runs in a short-lived process of its own, so that its memory, its start-up and
any crash of it stay out of the job's processes."""
