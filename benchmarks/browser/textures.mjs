// Play a tree's vertex animation textures in three.js. docs/games.md gives their layout.
import * as THREE from "three";
import { EXRLoader } from "three/addons/loaders/EXRLoader.js";

// three.js loads both kinds of image with their top row last, so v is turned over.
const SAMPLE = `
  attribute vec2 texel;
  uniform sampler2D offsets, normals;
  uniform float frame, frames;
  vec3 at(sampler2D image, float whole) {
    return texture2D(image, vec2(texel.x, 1.0 - texel.y - min(whole, frames - 1.0) / frames)).xyz;
  }
  vec3 now(sampler2D image) {
    return mix(at(image, floor(frame)), at(image, floor(frame) + 1.0), fract(frame));
  }
`;

async function load(loader, name) {
  const filters = { minFilter: THREE.NearestFilter, magFilter: THREE.NearestFilter };
  return name && Object.assign(await loader.loadAsync(name), filters, { generateMipmaps: false });
}

// Returns a function that shows the tree at a time, in seconds.
export async function playTextures(gltf, layouts) {
  const clocks = [];
  for (const layout of layouts.meshes) {
    const uniforms = {
      offsets: { value: await load(new EXRLoader(), layout.offsets) },
      normals: { value: await load(new THREE.TextureLoader(), layout.normals) },
      frames: { value: layout.frames },
      frame: { value: 0 },
    };
    gltf.scene.traverse((mesh) => {
      const number = gltf.parser.associations.get(mesh)?.meshes;
      if (!mesh.geometry || gltf.parser.json.meshes[number].name !== layout.mesh) return;
      mesh.geometry.setAttribute("texel", mesh.geometry.getAttribute(`uv${layout.uv_set || ""}`));
      mesh.frustumCulled = false;
      mesh.material = mesh.material.clone();
      mesh.material.onBeforeCompile = (shader) => {
        Object.assign(shader.uniforms, uniforms);
        shader.vertexShader = (SAMPLE + shader.vertexShader)
          .replace("<beginnormal_vertex>", "$&\nobjectNormal = normalize(2.0 * now(normals) - 1.0);")
          .replace("<begin_vertex>", "$&\ntransformed += now(offsets);");
      };
    });
    const last = layout.frames - 1;
    clocks.push((time) => {
      const frame = time * layout.fps;
      uniforms.frame.value = layout.loops ? frame % last : Math.min(frame, last);
    });
  }
  return (time) => clocks.forEach((clock) => clock(time));
}
