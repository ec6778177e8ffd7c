"""What a job's source proves about every run of it, whether compiled or interpreted.

The compiler may guess, since it can give a record up. A fold or a parallel reduce cannot be taken back, so each rests
on a proof that covers all branches. Whatever is not understood here counts against the proof.
"""
