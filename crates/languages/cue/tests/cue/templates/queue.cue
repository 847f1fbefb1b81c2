import (
	"list"
	enc "encoding/json"
	"strings"
)

#Size: "small" | *"medium" | "large"
#Endpoint: {
	host!: =~"^[a-z.]+$" & !="localhost"
	port:  *5672 | int & >0 & <=65_535
	tls?:  bool @go(TLS) @doc("on, or off", [1, 2])
}

let shortName = strings.ToLower(context.name)
_memory: {small: 256Mi, medium: 1.5Gi, large: 4G}

output: {
	apiVersion: "apps/v1"
	kind:       "StatefulSet"
	metadata: {
		name: "\(shortName)-queue"
		labels: {
			"shop.example/size": parameter.size
			for key, value in parameter.labels if value != "" {
				(key):         value
				"copy-\(key)": "\(value)"
			}
		}
	}
	spec: template: spec: containers: [{
		name:  "broker"
		image: parameter["image"]
		args: list.Concat([["serve"], parameter.flags[0:2]])
		resources: limits: memory: "\(_memory[parameter.size])"
		if parameter.peers != _|_ && len(parameter.peers) > 0 {
			// +patchKey=name
			env: [
				for index, peer in parameter.peers
				let address = "\(peer.host):\(peer.port)" {
					name:  "PEER_\(index + 1)"
					value: address
				},
				{name: "PEERS", value: enc.Marshal(parameter.peers)},
			]
		}
	}, ...]
}

outputs: settings: {
	apiVersion: "v1"
	kind:       "ConfigMap"
	data: "queue.conf": """
		# Written for \(context.name)
		limit = \(parameter.limit * 2 - 1)

		\tdone \u00e9
		"""
	binaryData: magic: '\x51\121\n'
}

parameter: {
	image: string // Without a default.
	size:  #Size
	limit: *0x10 | uint16
	flags: *["-a", "-b"] | [...string]
	labels: [string]: string
	peers?: [...#Endpoint]
}
