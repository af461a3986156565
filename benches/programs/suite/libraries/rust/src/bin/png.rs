//! Encodes an image as PNG with each filter, and decodes it.
use std::error::Error;
use std::io::Cursor;

use library_drivers::{Checksum, Random};
use png::{ColorType, Compression, Decoder, Encoder, Filter};

const WIDTH: u32 = 640;
const HEIGHT: u32 = 480;
const ROUNDS: usize = 16;

fn main() -> Result<(), Box<dyn Error>> {
    let (mut random, mut checksum) = (Random::default(), Checksum::default());
    let pixel = |at| {
        let (x, y) = (at % WIDTH, at / WIDTH);
        [x / 3 + random.below(8), (x * x + y * y) / 512, (x / 40 + y / 24) % 3 * 70, 255 - y / 2]
    };
    let image: Vec<_> = (0..WIDTH * HEIGHT).flat_map(pixel).map(|value| value as u8).collect();
    let mut decoded = vec![0; image.len()];
    let filters = [Filter::Sub, Filter::Up, Filter::Avg, Filter::Paeth, Filter::Adaptive];
    for round in 0..ROUNDS {
        for filter in filters {
            let mut file = Vec::new();
            let mut encoder = Encoder::new(&mut file, WIDTH, HEIGHT);
            encoder.set_color(ColorType::Rgba);
            // The thorough compressor is many times slower, so it gets few turns.
            let thorough = round % 16 == 0;
            encoder.set_compression(if thorough {
                Compression::Balanced
            } else {
                Compression::Fast
            });
            encoder.set_filter(filter);
            encoder.write_header()?.write_image_data(&image)?;
            Decoder::new(Cursor::new(&file)).read_info()?.next_frame(&mut decoded)?;
            assert!(decoded == image);
            checksum.fold_bytes(&file);
        }
    }
    checksum.print();
    Ok(())
}
