"""The mathematics, in NumPy alone.

Start with step.py: it has one whole update from top to bottom, and names the file for each line.

    propagation.py                         the forward and backward pass, layer by layer
    dense.py, activations.py, losses.py    each operation next to its derivative
    optimizers.py                          from the gradient to the change of each weight
    trainer.py                             batches, epochs and divergence
    adaptive_rate.py, levenberg_marquardt.py  two classical ways to converge faster
    mixture.py                             several expert networks under a gate
    window.py, convolution.py, pooling.py  the same operations on images
    program.py                             why `c = a + b` is `program(np.add, a, b, out=c)`
    parallel.py                            large calls in blocks, on several threads
    lowering.py, executor.py               the same calls without their overhead; no mathematics

Layers are numbered 0 (the input) to L, and w_ij joins unit j below to unit i. As in the lectures,
delta is -dJ/dz for one sample: the opposite sign to most libraries.

Arrays are (..., units, samples). `...` is empty for one network, and (networks,) for an ensemble
of networks that train together; the code is the same for both.
"""
