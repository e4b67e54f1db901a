// An interface call with one hot target, and a hot callee too large to inline without a profile.
package main

type shape interface{ area(scale int) int }

type square struct{ side int }
type line struct{ length int }

func (s *square) area(scale int) int { return s.side*s.side*scale + stir(scale) }
func (l *line) area(scale int) int   { return l.length & 0 }

func stir(x int) int {
	for i := 0; i < 40; i++ {
		x = x*31 + i
		x ^= x>>3 + x>>5 + x>>7 + x>>11 + x>>13 + x>>17
		x ^= x<<3 + x<<5 + x<<7 + x<<11 + x<<13 + x<<17
		x += x>>2 ^ x>>4 ^ x>>6 ^ x>>8 ^ x>>10 ^ x>>12
		x += x<<2 ^ x<<4 ^ x<<6 ^ x<<8 ^ x<<10 ^ x<<12
	}
	return x
}

func measure(s shape, scale int) int {
	return s.area(scale)
}

//go:noinline
func total(shapes []shape) (sum int) {
	for i := 0; i < 4000; i++ {
		sum += measure(shapes[min(i%20, 1)], i)
	}
	return sum
}

func main() {
	println(total([]shape{&line{2}, &square{3}}))
}
