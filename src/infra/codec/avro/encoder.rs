//! Writes a value as the Avro twin of its JSON, with no JSON in between.
//!
//! The library can't do this for our types, which write times as text and leave absent fields out. Going through its
//! tree of values costs more than the decision does.

use std::ops::Range;

use precedent::contract::Timestamp;
use serde::de::value::Error as Misfit;
use serde::ser::{Error, Impossible, SerializeMap, SerializeSeq, SerializeStruct};
use serde::{Serialize, Serializer};
use smallvec::SmallVec;

use super::shape::{Field, Shape};

/// Appends `value`. It fails rather than drop a field that the schema lacks.
pub fn encode(value: &(impl Serialize + ?Sized), shape: &Shape, out: &mut Vec<u8>) -> Result<(), Misfit> {
    let encoder = Encoder { shape, out };
    match encoder.inner() {
        Shape::Json => match serde_json::to_string(value).map_err(Misfit::custom)?.as_str() {
            "null" => encoder.serialize_none(),
            json => encoder.serialize_str(json),
        },
        _ => value.serialize(encoder),
    }
}

struct Encoder<'a> {
    shape: &'a Shape,
    out: &'a mut Vec<u8>,
}

/// A record, map or array that is being written.
struct Compound<'a> {
    shape: &'a Shape,
    out: &'a mut Vec<u8>,
    start: usize,
    items: usize,
    /// The name whose value comes next.
    key: String,
    /// Where each field of a record ends in `out`, so far. They mostly come in the schema's order, or not at all.
    field_ends: SmallVec<[usize; 16]>,
}

impl<'a> Encoder<'a> {
    fn inner(&self) -> &'a Shape {
        if let Shape::Optional(inner) = self.shape { inner } else { self.shape }
    }

    /// Starts a value that is not null.
    fn present(self) -> (&'a Shape, &'a mut Vec<u8>) {
        if let Shape::Optional(_) = self.shape {
            put_long(1, self.out);
        }
        (self.inner(), self.out)
    }

    fn compound(self, fits: fn(&Shape) -> bool) -> Result<Compound<'a>, Misfit> {
        let (shape, out) = self.present();
        if !fits(shape) {
            return Err(misfit());
        }
        Ok(Compound { shape, start: out.len(), out, items: 0, key: String::new(), field_ends: SmallVec::new() })
    }
}

/// The methods for what no record of ours holds.
macro_rules! refuse {
    ($($method:ident($($argument:ty),*) -> $output:ty;)*) => {$(
        fn $method(self, $(_: $argument),*) -> Result<$output, Misfit> {
            Err(misfit())
        }
    )*};
}

impl<'a> Serializer for Encoder<'a> {
    type Ok = ();
    type Error = Misfit;
    type SerializeSeq = Compound<'a>;
    type SerializeMap = Compound<'a>;
    type SerializeStruct = Compound<'a>;
    type SerializeTuple = Impossible<(), Misfit>;
    type SerializeTupleStruct = Impossible<(), Misfit>;
    type SerializeTupleVariant = Impossible<(), Misfit>;
    type SerializeStructVariant = Impossible<(), Misfit>;

    fn serialize_str(self, text: &str) -> Result<(), Misfit> {
        match self.present() {
            (Shape::String | Shape::Json, out) => put_string(text, out),
            (Shape::Instant, out) => put_long(text.parse::<Timestamp>().map_err(Misfit::custom)?.millis(), out),
            (Shape::Enum(symbols), out) => {
                put_long(symbols.iter().position(|symbol| symbol == text).ok_or_else(misfit)? as i64, out);
            }
            _ => return Err(misfit()),
        }
        Ok(())
    }

    fn serialize_u64(self, number: u64) -> Result<(), Misfit> {
        let (Shape::Long, out) = self.present() else { return Err(misfit()) };
        number.try_into().map(|number| put_long(number, out)).map_err(Misfit::custom)
    }

    fn serialize_bool(self, value: bool) -> Result<(), Misfit> {
        let (Shape::Boolean, out) = self.present() else { return Err(misfit()) };
        out.push(value.into());
        Ok(())
    }

    fn serialize_none(self) -> Result<(), Misfit> {
        let Shape::Optional(_) = self.shape else { return Err(misfit()) };
        put_long(0, self.out);
        Ok(())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Misfit> {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result<(), Misfit> {
        value.serialize(self)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, word: &str) -> Result<(), Misfit> {
        self.serialize_str(word)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Compound<'a>, Misfit> {
        self.compound(|shape| matches!(shape, Shape::Array(_)))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Compound<'a>, Misfit> {
        self.compound(|shape| matches!(shape, Shape::Record(_) | Shape::Map(_)))
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Compound<'a>, Misfit> {
        self.serialize_map(None)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, _: &str, _: &T) -> Result<(), Misfit> {
        Err(misfit())
    }

    refuse! {
        serialize_i8(i8) -> (); serialize_i16(i16) -> (); serialize_i32(i32) -> (); serialize_i64(i64) -> ();
        serialize_u8(u8) -> (); serialize_u16(u16) -> (); serialize_u32(u32) -> ();
        serialize_f32(f32) -> (); serialize_f64(f64) -> (); serialize_char(char) -> (); serialize_bytes(&[u8]) -> ();
        serialize_unit() -> (); serialize_unit_struct(&str) -> ();
        serialize_tuple(usize) -> Self::SerializeTuple;
        serialize_tuple_struct(&str, usize) -> Self::SerializeTupleStruct;
        serialize_tuple_variant(&str, u32, &str, usize) -> Self::SerializeTupleVariant;
        serialize_struct_variant(&str, u32, &str, usize) -> Self::SerializeStructVariant;
    }
}

impl Compound<'_> {
    /// An array's items have no name.
    fn add(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Result<(), Misfit> {
        self.items += 1;
        match self.shape {
            Shape::Array(shape) => encode(value, shape, self.out),
            Shape::Map(shape) => {
                put_string(name, self.out);
                encode(value, shape, self.out)
            }
            Shape::Record(fields) => {
                self.add_field(fields, name, value).map_err(|fault| Misfit::custom(format!("{name}: {fault}")))
            }
            _ => Err(misfit()),
        }
    }

    fn add_field(&mut self, fields: &[Field], name: &str, value: &(impl Serialize + ?Sized)) -> Result<(), Misfit> {
        let next = self.field_ends.len();
        let numbered = fields.iter().enumerate();
        let found = numbered.clone().skip(next).chain(numbered).find(|(_, (known, _))| known == name);
        let (index, (_, shape)) = found.ok_or_else(|| Misfit::custom("not in the schema"))?;
        self.pass_over(fields, index);
        let from = self.out.len();
        encode(value, shape, self.out)?;
        if index < next {
            self.move_into_place(index, from);
        } else {
            self.field_ends.push(self.out.len());
        }
        Ok(())
    }

    /// Writes the fields before `index` that have not come as absent. One that is required takes no bytes.
    fn pass_over(&mut self, fields: &[Field], index: usize) {
        for (_, shape) in fields.get(self.field_ends.len()..index).unwrap_or_default() {
            if let Shape::Optional(_) = shape {
                put_long(0, self.out);
            }
            self.field_ends.push(self.out.len());
        }
    }

    /// Moves a field that was passed over, and has now been written at `from`, to where the schema has it.
    fn move_into_place(&mut self, index: usize, from: usize) {
        let (late, place) = (self.out.split_off(from), self.places().nth(index).unwrap_or_default());
        for end in self.field_ends.iter_mut().skip(index) {
            *end = *end + late.len() - place.len();
        }
        self.out.splice(place, late);
    }

    /// Where each field is in `out`.
    fn places(&self) -> impl Iterator<Item = Range<usize>> {
        let ends = self.field_ends.iter().copied();
        [self.start].into_iter().chain(ends.clone()).zip(ends).map(|(start, end)| start..end)
    }

    fn finish(mut self) -> Result<(), Misfit> {
        if let Shape::Record(fields) = self.shape {
            self.pass_over(fields, fields.len());
            // Only a record with no fields is written as no bytes, and our schemas have none.
            let missing = fields.iter().zip(self.places()).find(|(_, place)| place.is_empty());
            return missing.map_or(Ok(()), |((name, _), _)| Err(Misfit::custom(format!("{name}: is missing"))));
        }
        // A block of items after their count, and then an empty block.
        if self.items > 0 {
            let items_end = self.out.len();
            put_long(self.items as i64, self.out);
            let count_bytes = self.out.len() - items_end;
            self.out.get_mut(self.start..).unwrap_or_default().rotate_right(count_bytes);
        }
        put_long(0, self.out);
        Ok(())
    }
}

impl SerializeSeq for Compound<'_> {
    type Ok = ();
    type Error = Misfit;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), Misfit> {
        self.add("", item)
    }

    fn end(self) -> Result<(), Misfit> {
        self.finish()
    }
}

impl SerializeMap for Compound<'_> {
    type Ok = ();
    type Error = Misfit;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Misfit> {
        serde_plain::to_string(&key).map(|key| self.key = key).map_err(Misfit::custom)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Misfit> {
        let key = std::mem::take(&mut self.key);
        self.add(&key, value)
    }

    fn end(self) -> Result<(), Misfit> {
        self.finish()
    }
}

impl SerializeStruct for Compound<'_> {
    type Ok = ();
    type Error = Misfit;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Result<(), Misfit> {
        self.add(name, value)
    }

    fn end(self) -> Result<(), Misfit> {
        self.finish()
    }
}

fn misfit() -> Misfit {
    Misfit::custom("does not fit the schema")
}

fn put_string(text: &str, out: &mut Vec<u8>) {
    put_long(text.len() as i64, out);
    out.extend_from_slice(text.as_bytes());
}

/// Zigzag, then seven bits to a byte.
fn put_long(number: i64, out: &mut Vec<u8>) {
    let mut rest = ((number << 1) ^ (number >> 63)) as u64;
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}
