// The two generators that Python's runs draw from, so that a seed means the same here.

const TWISTER_WORDS = 624;
const TWISTER_OFFSET = 397;

// The Mersenne Twister (Matsumoto and Nishimura, 1998), used as NumPy's RandomState uses it.
class Twister {
  constructor(seed) {
    this.state = new Uint32Array(TWISTER_WORDS);
    this.state[0] = seed;
    for (let k = 1; k < TWISTER_WORDS; k++) {
      const previous = this.state[k - 1];
      this.state[k] = Math.imul(1812433253, previous ^ (previous >>> 30)) + k;
    }
    this.position = 0;
  }

  // The next 32 random bits.
  bits() {
    const here = this.position;
    const next = (here + 1) % TWISTER_WORDS;
    const far = (here + TWISTER_OFFSET) % TWISTER_WORDS;
    const mixed = (this.state[here] & 0x80000000) | (this.state[next] & 0x7fffffff);
    this.state[here] = this.state[far] ^ (mixed >>> 1) ^ (mixed & 1 ? 0x9908b0df : 0);
    this.position = next;

    let bits = this.state[here];
    bits ^= bits >>> 11;
    bits ^= (bits << 7) & 0x9d2c5680;
    bits ^= (bits << 15) & 0xefc60000;
    bits ^= bits >>> 18;
    return bits >>> 0;
  }

  // A float from 0 to 1, made of 53 random bits.
  uniform() {
    const high = this.bits() >>> 5;
    const low = this.bits() >>> 6;
    return (high * 2 ** 26 + low) / 2 ** 53;
  }

  // A whole number from 0 to count - 1. A draw that is too large is thrown away.
  below(count) {
    if (count === 1) {
      return 0;
    }
    const mask = -1 >>> Math.clz32(count - 1);
    let draw = this.bits() & mask;
    while (draw >= count) {
      draw = this.bits() & mask;
    }
    return draw;
  }
}

// The Fisher–Yates shuffle on a 32-bit xorshift generator, as `reorder` in core/learner.py.
class Shuffler {
  constructor(seed) {
    this.bits = seed;
  }

  shuffle(rows) {
    for (let here = 0; here < rows.length - 1; here++) {
      this.bits ^= this.bits << 13;
      this.bits ^= this.bits >>> 17;
      this.bits ^= this.bits << 5;
      const there = here + ((this.bits & 0x7fffffff) % (rows.length - here));
      [rows[here], rows[there]] = [rows[there], rows[here]];
    }
  }
}
