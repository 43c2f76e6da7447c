version: str

class InputError(ValueError): ...

class Call:
    kernel_pattern: str
    architecture: str
    config: str
    finds_config: bool
    launch: dict[str, list[str]]
    launches: str
    baseline: str
    jobs: int
    shows_sass: bool
    level: int
    skipped: list[str]
    ignores_cost: bool
    grows_shared: bool
    colour: bool
    is_verbose: bool
    def set_format(self, name: str, /) -> None: ...
    def add_module(self, name: str, ptx: bytes, /) -> None: ...
    def validate(self) -> None: ...
    def check(self) -> tuple[bytes, bytes, bytes]: ...
    def explain(self) -> tuple[bytes, bytes, bytes]: ...
    def optimize(self) -> tuple[bytes, bytes, bytes]: ...
    def fix(self) -> tuple[bytes, bytes, bytes]: ...
