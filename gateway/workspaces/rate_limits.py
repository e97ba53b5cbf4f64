"""A key's rate limit, and its workspace's."""

from gateway.domain.errors import GatewayError, Reason
from gateway.domain.shared_state import SharedState
from gateway.workspaces.principal import Caller
from gateway.workspaces.workspace import RateLimit


async def rate_limit_error(shared: SharedState, caller: Caller, is_low_priority: bool) -> GatewayError | None:
    """The key's limit comes first, so that a key that is over it takes nothing from its neighbours."""

    async def take(whose: str, name: str, limit: RateLimit) -> GatewayError | None:
        # Low priority stops at half of the burst, which leaves the other half to live calls.
        burst = max(1, limit.burst / 2) if is_low_priority else limit.burst
        if wait := await shared.take(f"rate:{name}", limit.interval, burst):
            return GatewayError(Reason.WORKSPACE_LIMIT, f"This {whose} is over its `rate_limit`.", retry_after=wait)
        return None

    workspace, own = caller.workspace, caller.limits and caller.limits.rate_limit
    if own and (error := await take("key", f"{workspace.name}/{caller.key_name}", own)):
        return error
    return await take("workspace", workspace.name, workspace.rate_limit) if workspace.rate_limit else None
