"""From fitted estimators to one verified ONNX file."""
