"""Clones the same numbers in many dtypes, and prints each result's dtype, shape and values."""

import json

import torch

NAMES = [
    *("bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32"),
    *("float64", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"),
    *("float8_e8m0fnu", "complex32", "complex64", "complex128"),
]
numbers = torch.tensor([[0.3, 1.7, 100.0], [-2.5, 0.0, 7.0]])
tensors = [(numbers * (1 + 2j) if "complex" in n else numbers).to(getattr(torch, n)) for n in NAMES]
tensors += [numbers.T, torch.tensor(3.0).bfloat16(), torch.tensor(1j)]
clones = [tensor.clone() for tensor in tensors]
wide = [torch.view_as_real(clone.to(torch.complex128)).tolist() for clone in clones]
print(json.dumps([[str(c.dtype)[6:], c.shape, w] for c, w in zip(clones, wide, strict=True)]))
