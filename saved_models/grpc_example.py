"""Translate over gRPC. Needs `pip install tensorflow-serving-api`.

python grpc_example.py localhost:8500 "Où est la valise rouge ?"
"""

import sys

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


def translate(address: str, texts: list[str]) -> list[str]:
    request = predict_pb2.PredictRequest(model_spec={"name": "nmt", "signature_name": "serving_default"})
    request.inputs["text"].CopyFrom(tf.make_tensor_proto(texts, tf.string))
    with grpc.insecure_channel(address) as channel:
        outputs = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, timeout=30).outputs
    for number, error in enumerate(outputs["error"].string_val, 1):
        if error:
            raise ValueError(f"text {number}: {error.decode()}")
    return [translation.decode() for translation in outputs["translation"].string_val]


if __name__ == "__main__":
    print(*translate(sys.argv[1], sys.argv[2:]), sep="\n")
