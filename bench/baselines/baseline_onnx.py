"""Not a baseline: writes the model of each op, for onnxruntime.js to run."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

GRAPHS = {
    "matmul": "y = MatMul(a, b)",
    "matmul_i8": "y = MatMulInteger(a, b)",
    "linear_gelu": "t = Gemm(a, b, c)  y = Gelu(t)",
    "conv2d": "t = Transpose<perm=[0,3,1,2]>(a)  u = Conv<pads=[1,1,1,1]>(t, filters)  y = Transpose<perm=[0,2,3,1]>(u)",
    "softmax": "y = Softmax(a)",
    "layer_norm": "y = LayerNormalization(a, b, c)",
    "gelu": "y = Gelu(a)",
    "attention": "y = Attention(a, b, c)",
    "causal_attention": "y = Attention<is_causal=1>(a, b, c)",
    "blur": 't = Unsqueeze(a, front)  u = Pad<mode="edge">(t, pads)  v = Conv(u, ninths)  y = Squeeze(v, front)',
    "transpose": "y = Transpose(a)",
}
TYPES = {np.dtype("float32"): "float", np.dtype("int8"): "int8"}


def describe():
    return f"onnx {onnx.__version__}"


def prepare(op, inputs, directory):
    if op not in GRAPHS:
        return None
    constants = {}
    if op == "conv2d":
        # As a constant, the filter is laid out once, for onnxruntime's fastest convolution.
        constants = {"filters": inputs.pop().transpose(3, 2, 0, 1)}
    if op == "blur":
        constants = {"front": np.array([0, 1]), "pads": np.array([0, 0, 1, 1] * 2), "ninths": np.full((1, 1, 3, 3), 1 / 9, np.float32)}
    parameters = ", ".join(f"{TYPES[x.dtype]}{list(x.shape)} {name}" for name, x in zip("abc", inputs))
    graph = onnx.parser.parse_graph(f"row ({parameters}) => ({'int32' if op == 'matmul_i8' else 'float'}[] y) {{ {GRAPHS[op]} }}")
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    path = f"{directory}/model.onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=10), path)
    return path
