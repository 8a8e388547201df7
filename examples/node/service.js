// A client of legato.v1.QoeService, straight from the protos.

import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const PROTOS = fileURLToPath(new URL("../../protos", import.meta.url));

export function connect(target, timeoutS) {
  // These options give plans the same form as the conformance vectors'.
  const options = { includeDirs: [PROTOS], keepCase: true, enums: String };
  const protos = grpc.loadPackageDefinition(protoLoader.loadSync("legato/v1/qoe_service.proto", options));
  const stub = new protos.legato.v1.QoeService(target, grpc.credentials.createInsecure());
  const call = (method) => (request) =>
    promisify(stub[method]).call(stub, request, { deadline: Date.now() + timeoutS * 1000 });
  return { recommendPacing: call("RecommendPacing"), recordAnswer: call("RecordAnswer"), close: () => stub.close() };
}
