// Four views of a tree: with its bones, at two more times, and close up.
import * as THREE from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { playTextures } from "./textures.mjs";

const json = async (name) => (await fetch(name)).json();

// The furthest that a skinned vertex is from every vertex of the bake, over the height.
function missOf(meshes, { points, height }) {
  const size = height / 50, cubes = new Map(), vertex = new THREE.Vector3();
  const cubeOf = (point) => point.map((value) => Math.floor(value / size));
  for (const point of points) {
    const key = String(cubeOf(point));
    (cubes.get(key) ?? cubes.set(key, []).get(key)).push(point);
  }
  let worst = 0;
  for (const mesh of meshes) {
    for (let index = 0; index < mesh.geometry.attributes.position.count; index++) {
      mesh.localToWorld(mesh.getVertexPosition(index, vertex));
      const [x, y, z] = [vertex.x, -vertex.z, vertex.y], [i, j, k] = cubeOf([x, y, z]);
      let nearest = Infinity;
      for (let n = 13; n < 40 && nearest > worst; n++) {
        const cube = [i + (n % 3) - 1, j + (~~(n / 3) % 3) - 1, k + (~~(n / 9) % 3) - 1];
        for (const [a, b, c] of cubes.get(String(cube)) ?? [])
          nearest = Math.min(nearest, Math.hypot(a - x, b - y, c - z));
      }
      worst = Math.max(worst, nearest);
    }
  }
  return worst / height;
}

export async function show(hasTextures, hasProbe) {
  const gltf = await new GLTFLoader().loadAsync("tree.glb");
  const mixer = new THREE.AnimationMixer(gltf.scene);
  for (const clip of gltf.animations) mixer.clipAction(clip).play();
  const goTo = hasTextures
    ? await playTextures(gltf, await json("tree_textures.json"))
    : (time) => mixer.setTime(time);

  const box = new THREE.Box3().setFromObject(gltf.scene), centre = box.getCenter(new THREE.Vector3());
  const size = Math.max(...box.getSize(new THREE.Vector3()));
  const bones = new THREE.SkeletonHelper(gltf.scene), sun = new THREE.DirectionalLight("white", 2);
  bones.setColors(new THREE.Color("red"), new THREE.Color("yellow"));
  sun.position.set(1, 2, 2);
  const scene = new THREE.Scene().add(gltf.scene, bones, sun, new THREE.AmbientLight("white", 1));
  scene.background = new THREE.Color("lightsteelblue");
  const renderer = new THREE.WebGLRenderer({ preserveDrawingBuffer: true });
  renderer.setSize(innerWidth, innerHeight);
  renderer.setScissorTest(true);
  document.body.append(renderer.domElement);

  const width = innerWidth / 4;
  const camera = new THREE.PerspectiveCamera(30, width / innerHeight, size / 10, 10 * size);
  camera.position.set(0.08, 0, 2.8).multiplyScalar(size).add(centre);
  for (const [view, time] of [0, 1.5, 4.02, 4.02].entries()) {
    goTo(time);
    bones.visible = view === 0;
    camera.zoom = view === 3 ? 4 : 1;
    camera.updateProjectionMatrix();
    renderer.setViewport(view * width, 0, width, innerHeight);
    renderer.setScissor(view * width, 0, width, innerHeight);
    renderer.render(scene, camera);
  }

  const skinned = gltf.scene.getObjectsByProperty("isSkinnedMesh", true);
  if (!hasProbe || !skinned.length) return null;
  const probe = await json("probe.json");
  goTo(probe.time);
  scene.updateMatrixWorld();
  return missOf(skinned, probe);
}
