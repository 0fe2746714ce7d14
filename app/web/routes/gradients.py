"""A session's gradients: the trace of one update, the chain rule, and the gradient check."""

from fastapi import Request, Response

from ...probes.chain import ChainRequest, compute_chain
from ...probes.gradient_check import check_gradients, check_gradients_if_fast
from ...probes.trace import TraceRequest, compute_trace
from ..dependencies import SessionDep
from ..responses import make_json_response, make_status_response
from ..routing import Router

router = Router(prefix="/api/sessions/{session_id}", tags=["backpropagation"])


@router.post("/trace")
async def trace_update(session: SessionDep, request: TraceRequest | None = None) -> Response:
    """`loss`, and for each layer `z`, `a`, `delta` (-dJ/dz), `weight_gradients` and
    `bias_gradients` (+dJ/dw, without the penalty), with all intermediate values and the `update`.
    """
    return make_json_response(await session.read_run(compute_trace, request or TraceRequest()))


@router.post("/chain")
async def expand_chain(session: SessionDep, request: ChainRequest | None = None) -> Response:
    """One weight's `gradient` as a sum over `paths`, each with its `factors` and `product`."""
    return make_json_response(await session.read_run(compute_chain, request or ChainRequest()))


@router.post("/gradient-check")
async def run_gradient_check(request: Request, session: SessionDep) -> Response:
    """Compares backpropagation with central differences in float64, and reports any kinks."""
    result = await session.read_run(check_gradients_if_fast) or await session.run_on_copy(
        check_gradients
    )
    return make_status_response(request, result)
