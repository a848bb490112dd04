apod:
  devices:
    - deviceType: network/ssh
      name: gpu-1
      host: 192.0.2.21
      features:
        isolation: true
        gpu_count: 4
        cooling: "rack-fans: 2"
    - deviceType: cooling/chiller
      name: chiller
      pwm: hwmon/pwm1
infrastructure:
  services:
    - {serviceType: cooling/hwmon, name: rack-fans, path: hwmon}
