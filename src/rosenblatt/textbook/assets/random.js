// The two generators that Python's runs draw from, so that a seed means the same here.

// The Mersenne Twister (Matsumoto and Nishimura, 1998), used as NumPy's RandomState uses it.
class Twister {
  constructor(seed) {
    const state = (this.state = new Uint32Array(624).fill(seed));
    for (let k = 1; k < 624; k++) state[k] = Math.imul(1812433253, state[k - 1] ^ (state[k - 1] >>> 30)) + k;
    this.at = 0;
  }

  bits() {
    const { state, at } = this;
    this.at = (at + 1) % 624;
    const mixed = (state[at] & 0x80000000) | (state[this.at] & 0x7fffffff);
    let bits = (state[at] = state[(at + 397) % 624] ^ (mixed >>> 1) ^ (mixed & 1 ? 0x9908b0df : 0));
    bits ^= bits >>> 11;
    bits ^= (bits << 7) & 0x9d2c5680;
    bits ^= (bits << 15) & 0xefc60000;
    return (bits ^ (bits >>> 18)) >>> 0;
  }

  uniform() {
    return ((this.bits() >>> 5) * 2 ** 26 + (this.bits() >>> 6)) / 2 ** 53;
  }

  below(count) {
    const draw = count > 1 ? this.bits() & (-1 >>> Math.clz32(count - 1)) : 0;
    return draw < count ? draw : this.below(count);
  }
}

// As core/shuffle.py: Fisher–Yates on a 32-bit xorshift generator.
function shuffler(bits) {
  return (rows) => {
    for (let here = 0; here < rows.length - 1; here++) {
      bits ^= bits << 13;
      bits ^= bits >>> 17;
      bits ^= bits << 5;
      const there = here + ((bits & 0x7fffffff) % (rows.length - here));
      [rows[here], rows[there]] = [rows[there], rows[here]];
    }
    return rows;
  };
}
