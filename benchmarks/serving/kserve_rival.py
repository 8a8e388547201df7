"""KServe at its best, in an environment of its own. python kserve_rival.py FOLDER PORT

It serves FOLDER/trees.txt over gRPC on uvloop, with raw tensors, one LightGBM thread, and no REST server or logging.
For each FOLDER/NAME.npy it first writes the request that scores those rows, as NAME.bin.
"""

import logging
import sys
from functools import partial
from pathlib import Path

import grpc
import kserve
import lightgbm
import numpy as np
import uvloop
from kserve.protocol.dataplane import DataPlane
from kserve.protocol.grpc import grpc_predict_v2_pb2 as pb
from kserve.protocol.grpc.server import GRPCServer
from kserve.protocol.model_repository_extension import ModelRepositoryExtension


class Trees(kserve.Model):
    def __init__(self, path):
        super().__init__("trees")
        self.booster, self.ready, self.enable_latency_logging = lightgbm.Booster(model_file=path), True, False

    async def predict(self, payload, headers=None, response_headers=None):
        scores = self.booster.predict(payload.inputs[0].as_numpy(), num_threads=1)
        output = {"name": "score", "datatype": "FP64", "shape": scores.shape}
        return pb.ModelInferResponse(outputs=[output], raw_output_contents=[scores.tobytes()])


async def serve(folder, port):
    for path in folder.glob("*.npy"):
        rows = np.load(path)
        tensor = {"name": "rows", "datatype": "FP64", "shape": rows.shape}
        request = pb.ModelInferRequest(model_name="trees", inputs=[tensor], raw_input_contents=[rows.tobytes()])
        path.with_suffix(".bin").write_bytes(request.SerializeToString())
    logging.disable(logging.INFO)
    models = kserve.ModelRepository()
    models.update(Trees(folder / "trees.txt"))
    grpc.aio.server = partial(loopback_server, grpc.aio.server)
    limits = {"grpc_max_send_message_length": 2**24, "grpc_max_receive_message_length": 2**24}
    await GRPCServer(port, DataPlane(models), ModelRepositoryExtension(models), limits).start(max_workers=4)


def loopback_server(make_server, *args, **options):
    """KServe's own would listen on every interface."""
    server = make_server(*args, **options)
    listen = server.add_insecure_port
    server.add_insecure_port = lambda address: listen(address.replace("[::]", "127.0.0.1"))
    return server


if __name__ == "__main__":
    uvloop.run(serve(Path(sys.argv[1]), sys.argv[2]))
