import "strconv"

_ratio: *0.5 | float & >=.1 & <1e1
_path:  #"C:\data\#(parameter.folder)"#

Settings="limit-settings": close({
	[Name=string]: {name: Name, weight: div(10, 3) + mod(7, 2)}
	first: {}
})

// +patchStrategy=retainKeys
patch: spec: Spec={
	replicas: -(-parameter.count) / 1
	note:     strconv.FormatInt(Spec.replicas, 0b10)
	paused:   !parameter.enabled || parameter.count == 0o7
	if parameter.enabled {
		settings: Settings
	}
	if !parameter.enabled {
		settings: null
	}
	{embedded: true}
	...
}

let names = [for name, _ in Settings {name}]
errs: [
	if len(names) < 1 {"there are no settings"},
	if _ratio > 1.0 {'''
		too much
		'''},
]

parameter: {
	@rules(strict)
	count:   *1 | int
	enabled: *true | bool
	folder:  *"logs" | string & !~"/"
	for?:    string
	if:      *false | bool
	extra: {[=~"^x-"]: _} | null
}
