// For the type checker. The loader in `../mod.rs` finds these modules by name.
declare module "*";

interface RegExpConstructor {
  escape(text: string): string;
}
