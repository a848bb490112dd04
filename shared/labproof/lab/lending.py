"""Proof that a run may borrow a lease.

Everyone can read a lease's name and every request. So a request carries no secret, only a proof
made with the lease's secret, which is good for one run of one plan.
"""

import hmac

SECRET_VARIABLE = "LABPROOF_LEASE_SECRET"


def lease_proof(secret: str, run_id: str, plan: str) -> str:
    key = secret.encode(errors="surrogateescape")
    return hmac.new(key, f"{run_id}/{plan}".encode(), "sha256").hexdigest()
