// Plays a .glb with three.js. Standard input lists seconds for each clip; the output has each node's world matrices.
import { readFileSync } from "node:fs";
import { AnimationMixer, LoopOnce } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const withoutTextures = () => ({ name: "no textures", loadTexture: async () => null });
const bytes = new Uint8Array(readFileSync(process.argv[2]));
const { scene, animations, parser } = await new GLTFLoader().register(withoutTextures).parseAsync(bytes.buffer, "");
const nodes = await parser.getDependencies("node");
const mixer = new AnimationMixer(scene);

function play(seconds, clip) {
  const action = mixer.stopAllAction().clipAction(animations[clip]).setLoop(LoopOnce);
  action.clampWhenFinished = true;
  const worlds = seconds.map((second) => {
    action.reset().play();
    mixer.setTime(second);
    scene.updateMatrixWorld(true);
    return nodes.map((node) => node.matrixWorld.toArray());
  });
  return { duration: animations[clip].duration, worlds };
}

console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map(play)));
