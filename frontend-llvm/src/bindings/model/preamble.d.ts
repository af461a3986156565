/** Native memory. `Polyglot.view` and `Polyglot.cast` take one. */
export interface Pointer<T> {
    [index: number]: T;
    readonly string: string;
    array(length: number): T[];
}

declare global {
    interface PolyglotOptions {
        libraries?: string | string[];
        flags?: string | string[];
    }

    interface PolyglotFunctions {
        eval(language: string, text: string, options?: PolyglotOptions): any;
        evalFile(language: string, path: string, options?: PolyglotOptions): any;
        export<T>(name: string, value: T): T;
        import(name: string): any;
        double(value: number): number;
        cast<T>(pointer: object | null, type: new (...parameters: any[]) => T): T;
        view(pointer: object, length?: number): any;
        disown(object: object): void;
        async<A extends unknown[], R>(native: (...parameters: A) => R, ...parameters: A): Promise<R>;
        uncallable(library: object): Array<{ name: string; reason: string }>;
        lend<T extends object>(value: T): T & Disposable;
        release(value: unknown): void;
    }

    var Polyglot: PolyglotFunctions;
}
