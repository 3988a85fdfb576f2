// glTF-Transform's resample, from one file to another.
import { NodeIO } from "@gltf-transform/core";
import { resample } from "@gltf-transform/functions";

const io = new NodeIO();
const document = await io.read(process.argv[2]);
await io.write(process.argv[3], await document.transform(resample()));
