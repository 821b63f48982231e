/** Counts up as user code is entered and again as it is left, so it is odd while that code runs. */
const heartbeat = new Int32Array(new SharedArrayBuffer(4));

export function pulse(): void {
  heartbeat[0]++;
}
