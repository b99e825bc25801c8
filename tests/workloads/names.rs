// Spends its time in a method that is inlined into a function of a module.
mod kiln {
    struct Pot(u64);

    impl Pot {
        #[inline(always)]
        fn dry(&mut self) {
            for _ in 0..1_000_000 {
                self.0 = self.0.wrapping_mul(3) + 1;
                unsafe { std::ptr::read_volatile(&self.0) };
            }
        }
    }

    #[inline(never)]
    pub fn fire() {
        Pot(0).dry();
    }
}

extern "C" {
    fn clock() -> i64;
}

fn main() {
    while unsafe { clock() } < 100_000 {
        kiln::fire();
    }
}
