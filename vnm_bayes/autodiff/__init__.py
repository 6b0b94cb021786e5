"""Fast gradients of any formula, with nothing to compile for a new one.

PyTensor and Numba take half a minute to compile each kind of model. Here a formula runs once on
`traced` arrays, which write its operations on a `tape`. The tape adds their transposes, which give
the gradient (Griewank and Walther, 2008). One compiled `kernel` plays every tape.
"""
