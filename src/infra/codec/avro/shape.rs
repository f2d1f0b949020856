//! One of our own Avro schemas, in a form that is quick to write by.

use apache_avro::Schema;
use apache_avro::schema::{NamesRef, ResolvedSchema};

/// A name, and the shape of its value.
pub type Field = (String, Shape);

/// The part of Avro that our schemas use, with every name looked up.
pub enum Shape {
    /// A union of `null` and this.
    Optional(Box<Shape>),
    Record(Vec<Field>),
    Array(Box<Shape>),
    Map(Box<Shape>),
    Enum(Vec<String>),
    String,
    /// A host's metadata. Avro has no type for any JSON, so it is JSON text.
    Json,
    Instant,
    Long,
    Boolean,
}

impl Shape {
    /// `None` if the schema uses more of Avro than this. It must not be recursive.
    pub fn of(schema: &Schema) -> Option<Self> {
        Self::within(schema, "", ResolvedSchema::new(schema).ok()?.get_names())
    }

    fn within(schema: &Schema, field: &str, names: &NamesRef) -> Option<Self> {
        let inner = |schema| Self::within(schema, field, names);
        Some(match schema {
            Schema::Ref { name } => inner(names.get(name)?)?,
            Schema::Union(union) => match union.variants() {
                [Schema::Null, present] => Self::Optional(inner(present)?.into()),
                _ => return None,
            },
            Schema::Record(record) => {
                let fields =
                    record.fields.iter().map(|it| Some((it.name.clone(), Self::within(&it.schema, &it.name, names)?)));
                Self::Record(fields.collect::<Option<_>>()?)
            }
            Schema::Array(array) => Self::Array(inner(&array.items)?.into()),
            Schema::Map(map) => Self::Map(inner(&map.types)?.into()),
            Schema::Enum(set) => Self::Enum(set.symbols.clone()),
            Schema::String if field == "metadata" => Self::Json,
            Schema::String => Self::String,
            Schema::TimestampMillis => Self::Instant,
            Schema::Long => Self::Long,
            Schema::Boolean => Self::Boolean,
            _ => return None,
        })
    }
}
